package cloudformation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/berth-cd/berth/internal/connect/aws"
	"github.com/berth-cd/berth/internal/expr"
	"github.com/berth-cd/berth/internal/provision/cloudformation/stack"
	"github.com/berth-cd/berth/internal/provision/cloudformation/template"
	"github.com/berth-cd/berth/internal/source"
	"github.com/berth-cd/berth/internal/tree"
)

var errSeveralTemplates = errors.New("the template's store must name one file")

// gatherer reads the files of a step, and notes the secret values that go into them.
type gatherer struct {
	*site
	hidden []string
}

// gather returns the record that a step would leave on a stack which is as given.
func (s *site) gather(ctx context.Context, config stackConfiguration, live stack.Stack) (record, template.Template, error) {
	g := &gatherer{s, slices.Clone(s.env.Hidden)}
	wanted := form{Parameters: template.Pairs{}, Tags: plain(live.Tags), Capabilities: config.Capabilities}
	if err := errors.Join(g.template(ctx, config.TemplateFile, &wanted), g.parameters(ctx, config, &wanted), g.tags(ctx, config.Tags, &wanted)); err != nil {
		return record{}, template.Template{}, err
	}
	parsed, err := s.parse(ctx, wanted)
	if err != nil {
		return record{}, parsed, err
	}
	values, err := reveal(ctx, s.env, wanted.Parameters)
	for name, parameter := range parsed.Parameters {
		if value := cmp.Or(values[name], parameter.Default); parameter.NoEcho && value != "" {
			g.hidden = append(g.hidden, value)
		}
	}
	// A variable of the type Secret is not among the values that went into the spec.
	for name, text := range wanted.Parameters {
		if text.HasSecret() {
			g.hidden = append(g.hidden, values[name])
		}
	}
	r := record{stackPlace: config.stackPlace, Bucket: config.TemplateBucket, StackID: live.ID, Wanted: wanted, Hidden: g.hidden}
	return r, parsed, errors.Join(err, s.env.Hide(ctx, g.hidden...))
}

func (s *site) parse(ctx context.Context, f form) (template.Template, error) {
	text, err := s.env.Reveal(ctx, f.Template)
	if err != nil {
		return template.Template{}, err
	}
	parsed, err := template.Parse(text)
	if err != nil {
		return parsed, fmt.Errorf("the template cannot be used: %w", err)
	}
	return parsed, nil
}

// each calls use with every file of a store, rendered.
func (g *gatherer) each(ctx context.Context, store source.Store, use func(expr.Text) error) error {
	files, err := g.env.Open(ctx, store)
	if err != nil {
		return err
	}
	for _, path := range store.Paths() {
		content, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		rendered, err := g.env.Render(ctx, path, tree.CleanText(content), nil)
		if err != nil {
			return err
		}
		g.hidden = append(g.hidden, rendered.Hidden...)
		if err := use(rendered.Text.References()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (g *gatherer) template(ctx context.Context, file stackTemplate, into *form) error {
	switch file.Type {
	case inline:
		into.Template = file.Spec.TemplateBody.References()
		return nil
	case remote:
		if len(file.Spec.Store.Paths()) != 1 {
			return errSeveralTemplates
		}
		return g.each(ctx, *file.Spec.Store, func(text expr.Text) error { into.Template = text; return nil })
	}
	object, err := aws.ParseObject(file.Spec.TemplateURL)
	if err != nil {
		return err
	}
	content, err := g.session.Read(ctx, object, template.MaxSize)
	into.Template, into.URL = expr.Plain(tree.CleanText(content)), g.session.URL(object)
	return err
}

func adding(into template.Pairs, read func(expr.Text) (template.Pairs, error)) func(expr.Text) error {
	return func(text expr.Text) error {
		pairs, err := read(text)
		maps.Copy(into, pairs)
		return err
	}
}

func (g *gatherer) parameters(ctx context.Context, config stackConfiguration, into *form) error {
	for _, files := range config.Parameters {
		if err := g.each(ctx, files.Store, adding(into.Parameters, template.Parameters)); err != nil {
			return err
		}
	}
	for _, variable := range config.ParameterOverrides {
		into.Parameters[variable.Name] = variable.Text()
	}
	return nil
}

func (g *gatherer) tags(ctx context.Context, tags *stackTags, into *form) error {
	if tags == nil || tags.Type == inline && tags.Spec.Content.String() == "" && !tags.Spec.Content.HasSecret() {
		return nil
	}
	into.Tags = template.Pairs{}
	if tags.Type == remote {
		return g.each(ctx, *tags.Spec.Store, adding(into.Tags, template.Tags))
	}
	if err := adding(into.Tags, template.Tags)(tags.Spec.Content); err != nil {
		return fmt.Errorf("the tags: %w", err)
	}
	return nil
}

// asReadBack is what CloudFormation makes of a text that it is asked for again.
func asReadBack(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, text)
}

// liveForm reads a stack back.
func (s *site) liveForm(ctx context.Context, live stack.Stack) (form, template.Template, error) {
	text, err := s.Template(ctx, live.ID)
	if err != nil {
		return form{}, template.Template{}, err
	}
	f := form{Template: expr.Plain(text), Parameters: plain(live.Parameters), Tags: plain(live.Tags), Capabilities: live.Capabilities}
	parsed, err := s.parse(ctx, f)
	for _, name := range slices.Sorted(maps.Keys(live.Parameters)) {
		if parsed.Parameters[name].NoEcho {
			delete(f.Parameters, name)
			f.Unread = append(f.Unread, name)
		}
	}
	return f, parsed, err
}
