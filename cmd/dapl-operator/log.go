package main

import (
	"context"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// lostRaceHandler logs as information the errors that say only that another writer was first. Replicas
// race for the lease and the certificate at each start, and the libraries try again by themselves.
type lostRaceHandler struct{ slog.Handler }

// staleSecret is what cert-controller logs when it has read the empty Secret that another writer has since filled.
const staleSecret = "secret is not well-formed, cannot update webhook configurations"

func (h lostRaceHandler) Handle(ctx context.Context, record slog.Record) error {
	lost := record.Message == staleSecret
	record.Attrs(func(attr slog.Attr) bool {
		err, _ := attr.Value.Any().(error)
		lost = lost || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		return !lost
	})
	if lost {
		record.Level = min(record.Level, slog.LevelInfo)
	}
	return h.Handler.Handle(ctx, record)
}

func (h lostRaceHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return lostRaceHandler{h.Handler.WithAttrs(attrs)}
}

func (h lostRaceHandler) WithGroup(name string) slog.Handler {
	return lostRaceHandler{h.Handler.WithGroup(name)}
}
