{{- $password := .Values.password | default (randAlphaNum 16) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-login
stringData:
  password: {{ quote $password }}
  id: {{ uuidv4 }}
  auth: {{ htpasswd .Values.user $password }}
  app.ini: |
    level = {{ .Values.level }}
    cookie = {{ randAlphaNum 32 }}
