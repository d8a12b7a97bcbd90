{{- define "plumb.message" -}}
  {{- $text := toJson . | b64enc | replace "/" "_" -}}
  {{- range $at := untilStep PART (len $text) PART -}}
    {{- $_ := lookup "API_VERSION" "Part" "" (substr $at (add $at PART | int) $text) -}}
  {{- end -}}
  {{- trunc PART $text -}}
{{- end -}}

{{- define "plumb.enter" -}}
  {{- $context := dict -}}
  {{- if kindIs "map" (index . 1) }}{{ $context = index . 1 }}{{ end -}}
  {{- $folder := (index $context "Template" | default dict).BasePath | default "" -}}
  {{- $revision := list "enter" (first .) $folder | ASK | int -}}
  {{- with index $context "Release" }}{{ if kindIs "map" . }}{{ $_ := set . "Revision" $revision }}{{ end }}{{ end -}}
{{- end -}}

{{- define "plumb.leave" -}}
  {{- $_ := list "leave" "" | ASK -}}
{{- end -}}

{{- define "plumb.tpl" -}}
  {{- $text := index . 2 -}}
  {{- if regexMatch `(?s)\{\{.*\b(NAMES|lookup|tpl|keys|APIVersions)\b` $text -}}
    {{- $text = list "tpl" "" $text | ASK -}}
  {{- end -}}
  {{- tpl $text (index . 3) -}}
{{- end -}}
