# Three members with a fixed member list: no Helm, and no access to the Kubernetes API.
# Set `image` to the one that you built: see docs/kubernetes.md.
apiVersion: v1
kind: Service
metadata:
  name: etcd-headless
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: etcd}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  selector: {app: etcd}
  ports:
    - {name: client, port: 2379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: etcd}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: etcd-headless
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: etcd}
  template:
    metadata:
      labels: {app: etcd}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: etcd
          image: etcd-init:0.1.0-etcd3.6
          env:
            - name: ETCD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: ETCD_INITIAL_CLUSTER
              value: |
                etcd-0=http://etcd-0.etcd-headless:2380
                etcd-1=http://etcd-1.etcd-headless:2380
                etcd-2=http://etcd-2.etcd-headless:2380
            - {name: ETCD_ADVERTISE_CLIENT_URLS, value: "http://$(ETCD_NAME).etcd-headless:2379"}
            - {name: ETCD_LISTEN_CLIENT_URLS, value: "http://0.0.0.0:2379"}
            - {name: ETCD_LISTEN_PEER_URLS, value: "http://0.0.0.0:2380"}
            - {name: ETCD_DATA_DIR, value: /var/lib/etcd/data}
            - {name: ETCD_AUTO_COMPACTION_RETENTION, value: 1h}
          livenessProbe:
            exec: {command: [etcd-init, probe, live]}
            timeoutSeconds: 10
          readinessProbe:
            exec: {command: [etcd-init, probe, ready]}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
