{{- define "name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}

{{- define "token" }}
  {{- with lookup "v1" "Secret" .Release.Namespace (print (include "name" .) "-token") }}
    {{- .data.token }}
  {{- else }}
    {{- randAlphaNum 24 | b64enc }}
  {{- end }}
{{- end }}
