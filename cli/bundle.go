package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/internal/display"
)

// maxMissingShown keeps one cause that hits every node from filling the screen.
const maxMissingShown = 10

// bundleRequest is what the user asks of a bundle.
type bundleRequest struct {
	path    string
	nodes   []string
	all     bool
	tests   uint
	timeout time.Duration
}

func (p *plugin) bundleCommand() *cobra.Command {
	var request bundleRequest
	command := &cobra.Command{
		Use:   "bundle [NODE...]",
		Short: "Write one archive that a vendor or a maintainer can work from",
		Long: fmt.Sprintf(`Write one archive that a vendor or a maintainer can work from: every RDMANode, the newest
tests of this namespace and of kubedapl's, the operator's logs, and the sysfs and logs of some nodes.
By default those are up to %d nodes in trouble, and one other of each of up to %d kinds.

It holds no Secret, token, pod environment or annotation. It does hold the names of nodes, pods,
namespaces and images, IP addresses and GUIDs. The exit status is 1 if a part could not be collected.`, maxTroubledNodes, maxNodeKinds),
		Example: `  kubectl dapl bundle
  kubectl dapl bundle gpu-17 gpu-18 -f ticket.zip
  kubectl dapl report -f ticket.zip`,
	}
	flags := command.Flags()
	flags.StringVarP(&request.path, "filename", "f", "", "the file to write, which must not exist (default: kubedapl-bundle-TIME.zip)")
	flags.BoolVar(&request.all, "all", false, "take the sysfs and logs of every node")
	flags.UintVar(&request.tests, "tests", 5, "how many of each namespace's newest tests to take")
	flags.DurationVar(&request.timeout, "timeout", 10*time.Minute, "after this long, write what has been collected")
	command.RunE = func(command *cobra.Command, nodes []string) error {
		request.nodes = nodes
		request.path = cmp.Or(request.path, time.Now().Format("kubedapl-bundle-20060102-150405.zip"))
		switch {
		case request.all && len(nodes) > 0:
			return errors.New("give either the names of nodes or --all, not both")
		case request.timeout <= 0:
			return errors.New("--timeout must be above zero")
		case request.path == "-":
			return errors.New("a bundle cannot go to standard output; give -f the name of a file")
		}
		return p.writeBundle(command.Context(), request)
	}
	return command
}

func (p *plugin) writeBundle(ctx context.Context, request bundleRequest) error {
	c, err := p.connect()
	if err != nil {
		return err
	}
	archive, err := bundle.Create(request.path)
	if err != nil {
		return err
	}
	defer archive.Discard()
	manifest, err := collectBundle(ctx, c, archive, request, p.note)
	if ctx.Err() != nil {
		return errors.New("interrupted, so no bundle was written")
	}
	if err != nil {
		return err
	}
	size, err := archive.Finish(manifest)
	if err != nil {
		return err
	}
	return p.printBundle(request.path, size, manifest)
}

func (p *plugin) printBundle(path string, size int64, manifest bundle.Manifest) error {
	wrote := fmt.Sprintf("wrote %s (%d KiB), for %s and %s",
		path, (size+1023)>>10, display.Plural(len(manifest.Nodes), "node"), display.Plural(len(manifest.Tests), "test"))
	missing := manifest.Missing
	if len(missing) == 0 {
		p.say("COMPLETE: %s.", wrote)
	} else {
		p.say("INCOMPLETE: %s; %s could not be collected.", wrote, display.Plural(len(missing), "part"))
	}
	for _, part := range missing[:min(len(missing), maxMissingShown)] {
		p.say("  %s: %s", part.Part, part.Why)
	}
	if len(missing) > maxMissingShown {
		p.say("  and %d more, which bundle.json in the archive lists", len(missing)-maxMissingShown)
	}
	p.say("It holds names, IP addresses and GUIDs, so look through it before you send it.")
	if len(missing) > 0 {
		return errTrouble
	}
	return nil
}
