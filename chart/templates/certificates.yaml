{{- $name := include "etcd-init.fullname" . }}
{{- range $port := list "client" "peer" }}
{{- $tls := get $.Values.tls $port }}
{{- if and $tls.enabled (not $tls.existingSecret) (not $tls.auto) }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "etcd-init.metadata" (list $ (print "-" $port)) | nindent 2 }}
spec:
  secretName: {{ include "etcd-init.tlsSecret" (list $ $port) | quote }}
  issuerRef: {{- toYaml $.Values.tls.certManager.issuerRef | nindent 4 }}
  duration: {{ $.Values.tls.certManager.duration | quote }}
  commonName: {{ printf "%s-%s" $name $port | quote }}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  usages: [digital signature, server auth, client auth]
  dnsNames:
    - "*.{{ include "etcd-init.headless" $ }}"
    # etcd looks up a calling peer's address, and this name has every pod's without a reverse record.
    - {{ include "etcd-init.headless" $ }}
    {{- if eq $port "client" }}
    - {{ quote $name }}
    - {{ $name }}.{{ $.Release.Namespace }}
    - {{ $name }}.{{ $.Release.Namespace }}.svc
    - {{ $name }}.{{ include "etcd-init.domain" $ }}
    - localhost
  ipAddresses: [127.0.0.1, "::1"]
    {{- end }}
{{- end }}
{{- end }}
