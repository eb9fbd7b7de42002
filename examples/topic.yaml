# Apply it with: bin/millrace apply -f examples/topic.yaml
apiVersion: millrace.io/v1
kind: Topic
metadata:
  name: orders
spec:
  partitions: 3
  retention:
    time: 7d
