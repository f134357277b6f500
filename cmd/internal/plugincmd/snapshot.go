package plugincmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kubedapl/kubedapl/node/history"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// These end a snapshot before kubectl dapl bundle stops waiting for it.
const (
	deviceTimeout   = 15 * time.Second
	snapshotTimeout = 45 * time.Second
)

func newSnapshotCommand() *cobra.Command {
	var root string
	command := &cobra.Command{
		Use:     "snapshot",
		Short:   "Write the files that discover reads to standard output, as a gzipped tar archive",
		Example: "  dapl-device-plugin snapshot > sysfs.tar.gz\n  dapl-device-plugin discover --root sysfs.tar.gz",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if file, ok := command.OutOrStdout().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				return errors.New("the snapshot is not text; send it to a file, as with > sysfs.tar.gz")
			}
			ctx, cancel := context.WithTimeout(command.Context(), snapshotTimeout)
			defer cancel()
			snapshot, err := sysfs.TakeSnapshot(ctx, root, deviceTimeout, history.Path)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(command.OutOrStdout())
			if err := errors.Join(snapshot.Write(out), out.Flush()); err != nil {
				return err
			}
			if snapshot.Incomplete != nil {
				return fmt.Errorf("the snapshot is incomplete: %w", snapshot.Incomplete)
			}
			return nil
		},
	}
	command.Flags().StringVar(&root, "root", "/", rootUsage)
	return command
}
