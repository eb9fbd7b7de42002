{{/* The installation's name, which is also that of a Service and the start of each pod's revision label. */}}
{{- define "millrace.name" -}}
{{- if not (regexMatch "^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$" .Release.Name) -}}
{{- fail "The release's name must have at most 40 lower-case letters, digits and hyphens, and start with a letter." -}}
{{- end -}}
{{- .Release.Name -}}
{{- end -}}

{{/* No version is among the labels: one on the pods would restart the brokers at every release of the chart. */}}
{{- define "millrace.labels" -}}
app.kubernetes.io/name: millrace
app.kubernetes.io/instance: {{ include "millrace.name" . | quote }}
{{- end -}}

{{- define "millrace.brokerLabels" -}}
{{ include "millrace.labels" . }}
app.kubernetes.io/component: broker
{{- end -}}

{{- define "millrace.operatorLabels" -}}
{{ include "millrace.labels" . }}
app.kubernetes.io/component: operator
{{- end -}}

{{/* "*", or the namespaces whose resources are served, with the installation's own first. */}}
{{- define "millrace.topicNamespaces" -}}
{{- $others := concat .Values.topicNamespaces (keys .Values.security.tenants | sortAlpha) -}}
{{- if has "*" $others }}*{{ else }}{{ prepend $others .Release.Namespace | uniq | join "," }}{{ end -}}
{{- end -}}

{{/* Takes the values of the broker or of the operator, and gives their memory limit in MiB. */}}
{{- define "millrace.memoryMiB" -}}
{{- $limit := .resources.limits.memory -}}
{{- $mebibytes := mul (regexFind "^[0-9]+" $limit) (ternary 1024 1 (hasSuffix "Gi" $limit)) -}}
{{- if lt $mebibytes 1024 -}}
{{- fail (printf "A memory limit of %s is too small: brokers and operators need at least 1Gi." $limit) -}}
{{- end -}}
{{- $mebibytes -}}
{{- end -}}

{{/* A new pod has a new address, and the JVM would remember the old one for 30 s. */}}
{{- define "millrace.dnsOptions" -}}
-Dsun.net.inetaddr.ttl=1 -Dsun.net.inetaddr.negative.ttl=1
{{- end -}}

{{/* The rest take a list of the root and the values of the broker or of the operator. */}}
{{- define "millrace.podMetadata" -}}
{{- $pod := index . 1 -}}
labels:
  {{- include (index . 2) (first .) | nindent 2 }}
  {{- with $pod.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $pod.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "millrace.podSettings" -}}
{{- $root := first . -}}
{{- $pod := last . -}}
# A Service named millrace would otherwise add MILLRACE_ variables of its own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- range $field, $id := $root.Values.podSecurityContext }}
  {{- if $id }}
  {{ $field }}: {{ int64 $id }}
  {{- end }}
  {{- end }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $pod.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $pod.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $pod.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end -}}

{{- define "millrace.containerSettings" -}}
{{- $pod := last . -}}
image: {{ printf "%s:%s" $pod.image.repository ($pod.image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $pod.image.pullPolicy }}
resources: {{- toYaml $pod.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
# Half an hour, since a broker may have logs to recover.
startupProbe:
  httpGet: {path: /q/health/live, port: http}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 1800
  terminationGracePeriodSeconds: 120
readinessProbe:
  httpGet: {path: /q/health/ready, port: http}
  periodSeconds: 2
  timeoutSeconds: 3
  failureThreshold: 3
livenessProbe:
  httpGet: {path: /q/health/live, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
  # A broker's own period is for moving replicas, and would leave one that hangs running for an hour.
  terminationGracePeriodSeconds: 120
{{- end -}}
