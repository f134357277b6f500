//go:build lab && soak

package cluster

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestABundleIsReadBack(t *testing.T) {
	ns, dir := newNamespace(t, privileged), t.TempDir()
	dapl, file := ns.plugin(t), filepath.Join(dir, "bundle.zip")
	const verdict = "PASSED: 18 of 18 runs passed on 3 nodes"
	wantText(t, dapl(0, "run", "test", "--pool=roce"), verdict)
	wantText(t, dapl(0, "bundle", "--all", "-f", file), "COMPLETE: wrote", "for 3 nodes")
	wantText(t, dapl(0, "report", "-f", file, string(ns)+"/test"), verdict)

	output := func(program string, args ...string) []byte {
		t.Helper()
		var stderr strings.Builder
		command := cluster.Command(t.Context(), program, args...)
		command.Stderr = &stderr
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, &stderr)
		}
		return out
	}
	output("go", "build", "-ldflags=-s -w", "-o", dir, "./cmd/dapl-device-plugin")
	for _, g := range cluster.Guests {
		pod := strings.Fields(system.kubectl(t, "get", "pods", "--output=name", "--selector=app.kubernetes.io/component=device-plugin",
			"--field-selector=status.phase=Running,spec.nodeName="+g.Name))[0]
		live := output("kubectl", "exec", system.flag(), pod, "--", "dapl-device-plugin", "discover", "--root=/host", "--config=/etc/kubedapl/config.json", "-o", "json")
		copied := output(filepath.Join(dir, "dapl-device-plugin"), "discover", "--root", file, "--node", g.Name, "-o", "json")
		wantText(t, string(copied), "rxe0", "siw0")
		if diff := cmp.Diff(string(live), string(copied)); diff != "" {
			t.Errorf("the ports of %s (-live +bundle):\n%s", g.Name, diff)
		}
	}

	var secrets corev1.SecretList
	if err := json.Unmarshal(output("kubectl", "get", "secrets", system.flag(), "--output=json"), &secrets); err != nil || len(secrets.Items) == 0 {
		t.Fatalf("read the installation's Secrets: %v", err)
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, part := range archive.File {
		text, err := fs.ReadFile(archive, part.Name)
		if err != nil {
			t.Fatal(err)
		}
		for _, secret := range secrets.Items {
			for key, value := range secret.Data {
				if len(value) > 16 && (bytes.Contains(text, value) || bytes.Contains(text, base64.StdEncoding.AppendEncode(nil, value))) {
					t.Errorf("%s holds %s of Secret %s", part.Name, key, secret.Name)
				}
			}
		}
	}
}
