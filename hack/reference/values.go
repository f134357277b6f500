package main

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const valuesFile = "charts/kubedapl/values.yaml"

const valuesIntro = `# Chart values

Set values when you install or upgrade. Helm refuses an unknown or invalid value before it changes anything.

~~~sh
helm upgrade --install kubedapl charts/kubedapl --namespace kubedapl -f my-values.yaml
~~~
`

// podSetting matches the values that most charts have for their pods. The page only names them.
var podSetting = regexp.MustCompile(`^(operator|devicePlugin|monitor)\.` +
	`(affinity|extraArgs|nodeSelector|podAnnotations|podLabels|priorityClassName|resources|tolerations|updateStrategy)$`)

type valuesWriter struct {
	*page
	podSettings []string
}

func valuesPage(root fs.FS) (string, error) {
	data, err := fs.ReadFile(root, valuesFile)
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return "", fmt.Errorf("read %s: %w", valuesFile, err)
	}
	w := &valuesWriter{page: newPage(valuesFile, valuesIntro)}
	w.table("Value", "Default", "Meaning")
	err = w.values("", document.Content[0])
	w.printf("\n[values.yaml](../%s) also explains the usual pod settings: %s.\n", valuesFile, strings.Join(w.podSettings, ", "))
	return w.String(), err
}

// values lists each key of a section. A map on one line, such as a node selector, is one value.
func (w *valuesWriter) values(prefix string, section *yaml.Node) error {
	for i := 0; i < len(section.Content); i += 2 {
		key, value := section.Content[i], section.Content[i+1]
		path := prefix + key.Value
		if value.Kind == yaml.MappingNode && value.Style != yaml.FlowStyle {
			if err := w.values(path+".", value); err != nil {
				return err
			}
			continue
		}
		if key.HeadComment == "" {
			return fmt.Errorf("%s:%d: put a comment above %s", valuesFile, key.Line, path)
		}
		if podSetting.MatchString(path) {
			w.podSettings = append(w.podSettings, code(path))
			continue
		}
		value.LineComment, value.FootComment = "", ""
		text, err := yaml.Marshal(value)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", valuesFile, key.Line, err)
		}
		w.row(code(path), code(oneLine(string(text))), strings.ReplaceAll("\n"+key.HeadComment, "\n#", ""))
	}
	return nil
}
