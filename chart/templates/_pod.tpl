{{/* What the members and the test pod have in common. */}}
{{- define "etcd-init.podBasics" -}}
{{- $context := dict -}}
{{- range $key, $value := .Values.podSecurityContext }}{{ if not (kindIs "invalid" $value) }}{{ $_ := set $context $key $value }}{{ end }}{{ end -}}
securityContext: {{- toYaml $context | nindent 2 }}
{{- with include "etcd-init.pullSecrets" . }}
imagePullSecrets: {{- . | trim | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "etcd-init.spread" -}}
{{- $members := dict "matchLabels" (include "etcd-init.selector" . | fromYaml) -}}
{{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $members -}}
{{- $rule := ternary
  (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $apart))
  (dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $apart)))
  (eq .Values.spread "hard") -}}
{{- $zones := dict "maxSkew" 1 "topologyKey" "topology.kubernetes.io/zone" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $members -}}
affinity: {{- merge (deepCopy .Values.affinity) (ternary (dict) (dict "podAntiAffinity" $rule) (hasKey .Values.affinity "podAntiAffinity")) | toYaml | nindent 2 }}
topologySpreadConstraints: {{- .Values.topologySpreadConstraints | default (list $zones) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes the mapping that etcd-init.secrets renders. */}}
{{- define "etcd-init.secretVolumes" -}}
{{- range $dir, $secret := . }}
- name: {{ $dir }}
  secret: {{- merge (dict "defaultMode" 0440) $secret | toYaml | nindent 4 }}
{{- end }}
{{- end }}
