# The namespaces, besides the installation's own, whose Topics and ConsumerGroups it serves.
# They must exist. ["*"] means all.
topicNamespaces: []

# The cluster's DNS suffix, for the names that brokers give to clients.
clusterDomain: cluster.local

imagePullSecrets: []

# For the pods of both kinds. Set the three ids to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001

broker:
  # The size at installation. An upgrade keeps the live size, which `kubectl scale statefulset` changes.
  replicas: 3
  image:
    repository: millrace-broker
    # Empty means the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  # The heap and direct memory each get a third of the memory limit. What they leave is page cache.
  resources:
    requests: {cpu: 500m, memory: 1536Mi}
    limits: {memory: 3Gi}
  # JVM options, which override the chart's.
  javaOptions: ""
  # Kubernetes refuses a change of these in an upgrade.
  storage:
    size: 20Gi
    # Empty means the default class.
    className: ""
  # How much a broker sends each second to replicas that are being added.
  moveRate: 100Mi
  # How long a broker that is scaled away may take to move its replicas. A restart takes seconds.
  terminationGracePeriodSeconds: 3600
  # Brokers prefer nodes of their own. With true they wait for one.
  requireOwnNode: false
  # For workload identity, such as {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/millrace"}.
  serviceAccountAnnotations: {}
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# Where topics with tiering keep their old segments. Without a bucket they keep them on the brokers' volumes.
tiering:
  s3:
    bucket: ""
    # A folder in the bucket. Installations can share a bucket without one.
    prefix: ""
    # The URL of an S3-compatible store. Empty means AWS.
    endpoint: ""
    # Empty means us-east-1 with an endpoint, and otherwise what the AWS SDK finds.
    region: ""
    # Whether the bucket is in the path rather than the host's name. Null means true with an endpoint.
    pathStyle: null
    # How long one request may take, with its retries.
    timeout: 30s
    # A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Empty leaves credentials to the AWS SDK's
    # other sources, such as workload identity.
    credentialsSecret: ""
  # Each broker's memory for records read from the store. It takes a quarter of the heap at most.
  cache: 128Mi

operator:
  # One is active, and the others stand by.
  replicas: 2
  # How long an upgrade waits between two pods. Keep it above the time for which the cluster's DNS caches an answer,
  # or a pod that brokers cannot find yet becomes the active one.
  minReadySeconds: 35
  image:
    repository: millrace-operator
    tag: ""
    pullPolicy: IfNotPresent
  # The heap gets half of the memory limit, and direct memory an eighth.
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 1Gi}
  javaOptions: ""
  # How long a broker may be away before its replicas are rebuilt on the others.
  rebuildAfter: 15m
  # The node label that gives a broker its rack. Empty turns racks off, and the right to read nodes with them.
  zoneLabel: topology.kubernetes.io/zone
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# The Service for clients. It has no authentication, so keep it inside a network that you trust.
service:
  type: ClusterIP
  annotations: {}

# The door for Kafka's clients, on port 9092 of that Service.
kafka:
  enabled: true
  # Whether a client's first use of a topic creates it.
  createTopics: false
  # The HOST:PORT at which clients reach each broker, starting with broker 0. A broker that is not listed gives its
  # name inside the cluster.
  advertisedAddresses: []
  # One Service for each of those brokers, NAME-kafka-ID, on the advertised port. An empty type means none.
  brokerServices:
    type: ""
    annotations: {}

admissionPolicy:
  # Refuses a number of brokers below what the topics need.
  enabled: true

monitoring:
  # The first two need the Prometheus Operator's CRDs. The labels are those that your Prometheus or Grafana selects by.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
