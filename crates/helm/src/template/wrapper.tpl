{{- define "plumb.NAME" -}}
  {{- $kept := . | ASK -}}
  {{- if $kept -}}
    {{- first $kept -}}
  {{- else -}}
    {{- $value := DRAW -}}
    {{- $_ := list "drew" "" $value | ASK -}}
    {{- $value -}}
  {{- end -}}
{{- end -}}
