package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubedapl/kubedapl/internal/bundle"
)

// A log is cut to its last lines. The limit on bytes is for lines that are far longer than ours.
const logLines, maxLogBytes = 5000, 4 << 20

// addLogs takes the log of the pod's own container, and that of its last run if it has restarted. A sidecar's is not ours to take.
func (b *collector) addLogs(ctx context.Context, folder string, pod podFacts) {
	add := func(suffix string, previous bool) {
		b.part(ctx, path.Join(folder, pod.Name+suffix), func(part string) error {
			text, err := b.readLog(ctx, pod, previous)
			if previous && apierrors.IsBadRequest(err) {
				return nil // the kubelet has removed that container
			}
			if err != nil {
				return fmt.Errorf("read the log of pod %s: %w", pod.Name, err)
			}
			return b.archive.AddText(part, text)
		})
	}
	add(".log", false)
	if pod.Restarts > 0 {
		add(".previous.log", true)
	}
}

func (b *collector) readLog(ctx context.Context, pod podFacts, previous bool) ([]byte, error) {
	options := &corev1.PodLogOptions{Container: pod.Component, Previous: previous, TailLines: new(int64(logLines)), LimitBytes: new(int64(maxLogBytes))}
	stream, err := b.core.Pods(b.system).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(io.LimitReader(stream, maxLogBytes))
}

// addSnapshot has the node's device plugin copy its sysfs. It may add a snapshot and still fail, as when an adapter hangs.
func (b *collector) addSnapshot(ctx context.Context, node string, pods []podFacts) error {
	plugins := slices.DeleteFunc(slices.Clone(pods), func(pod podFacts) bool { return pod.Component != componentPlugin || !pod.Running })
	if len(plugins) == 0 {
		return errors.New("found no running device plugin on the node; check the DaemonSet " + pluginName)
	}
	pod := slices.MaxFunc(plugins, func(a, b podFacts) int { return a.Created.Compare(b.Created) }) // an upgrade runs two
	stdout, stderr := &limitedBuffer{limit: bundle.MaxSnapshotBytes}, &limitedBuffer{limit: 64 << 10}
	err := b.exec(ctx, pod, stdout, stderr, "dapl-device-plugin", "snapshot", "--root=/host")
	addErr := b.archive.AddSnapshot(node, stdout.bytes())
	if err == nil {
		return addErr
	}
	if message := strings.TrimPrefix(strings.TrimSpace(string(stderr.bytes())), "Error: "); message != "" {
		err = errors.New(message)
	}
	return fmt.Errorf("take a snapshot in pod %s: %w", pod.Name, err)
}
