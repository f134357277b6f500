package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const clearScreen = "\x1b[H\x1b[2J"

// watchStatus prints the status whenever it changes, until ctx ends. If the API server goes away,
// the heartbeats stop, and the status says so.
func (p *plugin) watchStatus(ctx context.Context, c *cluster, all bool) error {
	// A cache would retry for ever what the user may not read.
	if _, err := readStatus(ctx, c, time.Now()); err != nil {
		return err
	}
	log.SetLogger(logr.Discard())
	config := rest.CopyConfig(c.config)
	config.Timeout = 0 // it would end each watch
	watched, err := cache.New(config, cache.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper(), DefaultTransform: cache.TransformStripManagedFields()})
	if err != nil {
		return fmt.Errorf("watch RDMANodes: %w", err)
	}
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return watched.Start(running) })
	tasks.Go(func() error {
		for shown := ""; watched.WaitForCacheSync(running); {
			reading, cancel := context.WithTimeout(running, requestTimeout)
			status, err := readStatus(reading, watched, time.Now())
			if cancel(); err != nil {
				return err
			}
			var text strings.Builder
			if _ = status.print(&text, all); text.String() != shown { // the verdict is in the text
				shown = text.String()
				p.showAgain(shown, status.now)
			}
			select {
			case <-running.Done():
				return nil
			case <-time.After(time.Second):
			}
		}
		return nil
	})
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (p *plugin) showAgain(text string, now time.Time) {
	if printers.IsTerminal(p.Out) {
		_, _ = io.WriteString(p.Out, clearScreen)
	}
	fmt.Fprintf(p.Out, "%s\nLast change: %s\n\n", text, clock(now))
}
