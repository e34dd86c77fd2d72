{{- if .Values.networkPolicy.enabled }}
{{- $namespace := list (dict "podSelector" (dict)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "etcd-init.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "etcd-init.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 2379}, {port: 2380}]
      from:
        - podSelector:
            matchLabels:
              {{- include "etcd-init.selector" . | nindent 14 }}
    - ports: [{port: 2379}]
      from:
        - podSelector:
            matchLabels:
              {{- merge (include "etcd-init.testLabels" . | fromYaml) (include "etcd-init.selector" . | fromYaml) | toYaml | nindent 14 }}
        {{- .Values.networkPolicy.clients | default $namespace | toYaml | nindent 8 }}
    {{- if .Values.metrics.podMonitor.enabled }}
    - ports: [{port: 2381}, {port: 2382}]
      from: {{- .Values.networkPolicy.monitoring | default $namespace | toYaml | nindent 8 }}
    {{- end }}
{{- end }}
