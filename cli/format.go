package cli

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

// format is the value of --output.
type format string

var writers = map[format]func(*report.Report, io.Writer) error{
	"text":  (*report.Report).WriteText,
	"json":  (*report.Report).WriteJSON,
	"junit": (*report.Report).WriteJUnit,
	"html":  (*report.Report).WriteHTML,
}

func formatFlag(command *cobra.Command) *format {
	f := new(format("text"))
	command.Flags().VarP(f, "output", "o", "the report's form: text, json, junit or html")
	return f
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(name string) error {
	if *f = format(strings.ToLower(name)); writers[*f] == nil {
		return errors.New("give text, json, junit or html")
	}
	return nil
}

// print writes r, and returns errTrouble unless its test has passed.
func (f *format) print(w io.Writer, r *report.Report) error {
	buffer := bufio.NewWriter(w)
	if err := errors.Join(writers[*f](r, buffer), buffer.Flush()); err != nil {
		return err
	}
	if r.Phase != v1alpha1.PhasePassed {
		return errTrouble
	}
	return nil
}
