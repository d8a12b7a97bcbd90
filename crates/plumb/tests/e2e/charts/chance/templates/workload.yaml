{{- $stamp := print (include "name" .) "-" (randAlphaNum 8 | lower) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $stamp }}
data:
  installed: {{ now | date "2006-01-02 15:04:05.000" | quote }}
  level: {{ .Values.level }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ include "name" . }}
  template:
    metadata:
      labels:
        app: {{ include "name" . }}
      annotations:
        checksum/login: {{ include (print $.Template.BasePath "/login.yaml") . | sha256sum | quote }}
        checksum/token: {{ include "token" . | sha256sum | quote }}
    spec:
      containers:
        - name: app
          image: nginx
          envFrom:
            - configMapRef:
                name: {{ $stamp }}
