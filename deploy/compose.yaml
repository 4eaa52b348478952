# Example 3 on three containers over TLS, with real netem on the cloud's link:
#
#   LATENCY="delay 100ms" docker compose -f deploy/compose.yaml run --build --rm coordinator
#   docker compose -f deploy/compose.yaml down
x-program: &program
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-evaluator: &evaluator
  <<: *program
  volumes: ["keys:/keys:ro"]
  depends_on:
    keygen: {condition: service_completed_successfully}

services:
  keygen:
    <<: *program
    network_mode: none
    volumes: ["keys:/keys"]
    command: sh -c "test -e /keys/lab.key || lagloop keygen /keys/lab.key"

  mobile:
    <<: *evaluator
    command: lagloop-mobile --listen :7000 --key /keys/lab.key

  cloud:
    <<: *evaluator
    command: lagloop-cloud --listen :7000 --key /keys/lab.key

  # Shapes the cloud's interface and ends, so that no lasting process has the privilege.
  netem:
    <<: *program
    user: root
    cap_add: [NET_ADMIN]
    network_mode: service:cloud
    command: lagloop-shape on eth0 7000 ${LATENCY:-delay 160ms}

  coordinator:
    <<: *program
    volumes: ["keys:/keys:ro", "results:/results"]
    depends_on:
      mobile: {condition: service_started}
      netem: {condition: service_completed_successfully}
    command: >-
      lagloop run example3 --set tick=1ms --set cloud.delay=measured
      --mobile mobile:7000 --cloud cloud:7000 --key /keys/lab.key

volumes:
  keys:
  results:
