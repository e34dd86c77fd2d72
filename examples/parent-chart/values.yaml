global:
  imageRegistry: registry.example.com
  imagePullSecrets: [registry-login]
  storageClass: fast

configStore:
  persistence:
    size: 16Gi

locks:
  enabled: true
  persistence:
    enabled: false
