{{- with .Values.auth.rootPassword }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "etcd-init.metadata" (list $ "-auth") | nindent 2 }}
data:
  password: {{ b64enc . | quote }}
{{- end }}
