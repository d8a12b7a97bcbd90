{{- $ca := genCA "authority" 3650 }}
{{- $leaf := genSignedCert .Values.host nil (list .Values.host) 365 $ca }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-tls
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $leaf.Cert }}
  tls.key: {{ b64enc $leaf.Key }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "name" . }}
webhooks:
  - name: without.rules.test
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: {{ .Values.timeout }}
    clientConfig:
      url: https://127.0.0.1:1
      caBundle: {{ b64enc $ca.Cert }}
