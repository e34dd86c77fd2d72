{{- $owned := include "etcd-init.owned" . | fromYaml }}
{{- with .Values.auth.rootPassword }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "etcd-init.metadata" (list $ $owned.auth) | nindent 2 }}
data:
  {{ $owned.passwordKey }}: {{ b64enc . | quote }}
{{- end }}
{{- with .Values.auth.token.privateKey }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "etcd-init.metadata" (list $ $owned.token) | nindent 2 }}
data:
  {{ $owned.tokenKey }}: {{ b64enc . | quote }}
{{- end }}
