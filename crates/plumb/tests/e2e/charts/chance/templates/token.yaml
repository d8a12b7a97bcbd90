apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-token
data:
  token: {{ include "token" . }}
