package dapltest

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// A closeStack closes DAT objects in the reverse of the order in which they were made.
type closeStack struct{ objects []io.Closer }

// track takes the results of a constructor, and passes its error on.
func (o *closeStack) track(object io.Closer, err error) error {
	if err == nil {
		o.objects = append(o.objects, object)
	}
	return err
}

func (o *closeStack) Close() error {
	var errs []error
	for _, object := range slices.Backward(o.objects) {
		errs = append(errs, object.Close())
	}
	o.objects = nil
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("free the test's resources: %w", err)
	}
	return nil
}

func (o *closeStack) closeOnError(err *error) {
	if *err != nil {
		_ = o.Close() // the first error says more
	}
}
