# A flight recorder on every node, in /var/lib/dio-trace. docs/containers.md says what each privilege is for.
# Its namespace needs the label pod-security.kubernetes.io/enforce=privileged, which alone allows hostPID and hostPath.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dio-trace
spec:
  selector:
    matchLabels: {app: dio-trace}
  template:
    metadata:
      labels: {app: dio-trace}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      containers:
        - name: dio-trace
          image: localhost/dio-trace:latest  # or where you pushed it
          imagePullPolicy: IfNotPresent
          args: [record, --all, --keep, 1GiB, --output, /traces/flight.dio]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYS_NICE]
          volumeMounts:
            - {name: traces, mountPath: /traces, readOnly: false}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: bundles, mountPath: /run/containerd/io.containerd.runtime.v2.task, readOnly: true}
      volumes:
        - {name: traces, hostPath: {path: /var/lib/dio-trace, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        # Only this folder, since the one above it holds containerd's socket.
        - {name: bundles, hostPath: {path: /run/containerd/io.containerd.runtime.v2.task}}
