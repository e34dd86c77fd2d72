apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-endpoints
data:
  config: {{ include "etcd-init.clientURL" .Subcharts.configStore | quote }}
  {{- if .Values.locks.enabled }}
  locks: {{ include "etcd-init.clientURL" .Subcharts.locks | quote }}
  {{- end }}
