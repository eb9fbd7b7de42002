# Apply it with: bin/millrace apply -f examples/topic.yaml -f examples/group.yaml
apiVersion: millrace.io/v1
kind: ConsumerGroup
metadata:
  name: billing
spec:
  topics: [orders]
  # To read the topic again, add this. For each later reset, raise the number.
  # reset: {number: 1, position: Earliest}
