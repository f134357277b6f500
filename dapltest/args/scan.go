package args

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An option is one flag, named with its dashes, and its value if it takes one.
type option struct {
	name, value string
}

// Short options of any mode. The modes agree on which letters take a value.
const (
	valueLetters  = "TsDnRitwpmv"
	switchLetters = "dVPr"
)

// scan separates options from operands as getopt does, so "-dVi100" is three options. The word
// -f belongs to the operation before it, and one word may hold several operands.
func scan(words []string) (options []option, operands []string, err error) {
	s := scanner{words: words}
	for len(s.words) > 0 && err == nil {
		word := s.next()
		first, _ := utf8.DecodeRuneInString(word)
		switch {
		case word == "-h" || word == "-?" || word == "--help" || word == "-help":
			err = ErrHelp
		case first != '-' && unicode.In(first, unicode.Dash):
			err = fmt.Errorf("%q starts with a typographic dash, as word processors write; type a plain - instead", word)
		case first != '-' || word == "-f" || word == "-":
			operands = append(operands, strings.Fields(word)...)
		case strings.HasPrefix(word, "--"):
			err = s.long(word)
		default:
			err = s.short(word)
		}
	}
	return s.options, operands, err
}

type scanner struct {
	words   []string
	options []option
}

func (s *scanner) next() string {
	word := s.words[0]
	s.words = s.words[1:]
	return word
}

func (s *scanner) long(word string) error {
	name, value, attached := strings.Cut(word, "=")
	switch {
	case name == "--timeout", name == "--duration", name == "--warmup", name == "--endpoints":
		return s.valued(name, value)
	case name == "--json" && !attached:
		s.options = append(s.options, option{name: name})
		return nil
	}
	return unknownOption(word)
}

func (s *scanner) short(word string) error {
	for i, letter := range word[1:] {
		name := "-" + string(letter)
		switch {
		case strings.ContainsRune(valueLetters, letter):
			return s.valued(name, word[i+2:])
		case strings.ContainsRune(switchLetters, letter):
			s.options = append(s.options, option{name: name})
		default:
			return unknownOption(word)
		}
	}
	return nil
}

// valued adds an option whose value is attached or else is the next word.
func (s *scanner) valued(name, value string) error {
	if value == "" && len(s.words) > 0 {
		value = s.next()
	}
	switch {
	case value == "":
		return fmt.Errorf("%s needs a value", name)
	case value[0] == '-':
		return fmt.Errorf("%s needs a value, and %q is not one", name, value)
	}
	s.options = append(s.options, option{name, value})
	return nil
}

func unknownOption(word string) error {
	return fmt.Errorf("unknown option %q; `dapltest --help` lists them", word)
}
