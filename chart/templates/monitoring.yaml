{{- $job := printf "%s/%s" .Release.Namespace (include "etcd-init.fullname" .) }}
{{- $metrics := .Values.metrics }}
{{- if $metrics.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "etcd-init.metadata" (list . "" $metrics.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "etcd-init.selector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- range list "metrics" "init-metrics" }}
    - port: {{ . }}
      interval: {{ $metrics.podMonitor.interval | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
    {{- end }}
{{- end }}
{{- if $metrics.rules.enabled }}
{{- if not $metrics.podMonitor.enabled }}{{ fail "metrics.rules.enabled needs metrics.podMonitor.enabled" }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "etcd-init.metadata" (list . "" $metrics.rules.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"etcd-init\"" (printf "job=%q" $job) | nindent 2 }}
{{- end }}
