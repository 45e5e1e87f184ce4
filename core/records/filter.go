package records

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/sdk/wire"
)

const (
	maxFilters    = 32
	maxChoices    = 200
	maxQueryTerms = 256
)

var comparisons = map[wire.Operator]string{
	wire.Operator_OPERATOR_EQUAL:     " = ?",
	wire.Operator_OPERATOR_NOT_EQUAL: " <> ?",
	wire.Operator_OPERATOR_LESS:      " < ?",
	wire.Operator_OPERATOR_AT_MOST:   " <= ?",
	wire.Operator_OPERATOR_GREATER:   " > ?",
	wire.Operator_OPERATOR_AT_LEAST:  " >= ?",
}

func (p *plan) where(condition string, args ...any) {
	p.scan.Conditions = append(p.scan.Conditions, condition)
	p.scan.Args = append(p.scan.Args, args...)
}

func (p *plan) unserved(why string, args ...any) error {
	return fmt.Errorf("no index serves this read of %s: %s", p.collection.Table, fmt.Sprintf(why, args...))
}

func (p *plan) useIndex() error {
	w, name := p.read, p.read.Index
	if w.Changes {
		name = byChange
	}
	x := p.collection.indexes[name]
	switch {
	case w.Changes && (x == nil || w.Index != ""):
		return p.unserved("reading changes needs a feed, and takes no index")
	case x == nil || x.unique:
		return p.unserved("it has no index %q that is not unique", name)
	case len(w.Equal) > len(x.fields):
		return p.unserved("index %q has only %d fields", name, len(x.fields))
	}
	values, err := x.parse(w.Equal)
	if err != nil {
		return err
	}
	for i, value := range values {
		if x.needs(i) && value == x.fields[i].zero() {
			return p.unserved("index %q is sparse, and so leaves out the value asked for", name)
		}
		p.where(x.fields[i].column+" = ?", value)
	}
	if x.predicate != "" {
		p.where(x.predicate)
	}
	p.scan.Index, p.order = x.stored, x.fields[len(values):]
	for _, f := range p.placeFields() {
		p.scan.Order = append(p.scan.Order, f.column)
	}
	return nil
}

func (p *plan) useFilters() error {
	if len(p.read.Filters) > maxFilters {
		return fault.New(fault.TooLarge, "a read takes at most %d filters", maxFilters)
	}
	for _, filter := range p.read.Filters {
		f := p.collection.byName[filter.Field]
		if f == nil {
			return p.unserved("it has no field %q", filter.Field)
		}
		if err := p.useFilter(f, filter); err != nil {
			return fmt.Errorf("the filter on %s: %w", f.Name, err)
		}
	}
	return nil
}

func (p *plan) useFilter(f *field, filter *wire.Filter) error {
	comparison, compares := comparisons[filter.Operator]
	switch {
	case filter.Operator == wire.Operator_OPERATOR_HAS && f.Elements:
		element, err := decode[string](filter.Value)
		p.scan.AllTerms = append(p.scan.AllTerms, elementTerm(f, element))
		return err
	case filter.Operator == wire.Operator_OPERATOR_IN && f.comparable():
		return p.useChoices(f, filter.Value)
	case compares && f.comparable():
		value, err := f.parse(filter.Value)
		p.where(f.column+comparison, value)
		return err
	}
	return p.unserved("%s does not suit that field", filter.Operator)
}

func (p *plan) useChoices(f *field, list []byte) error {
	choices, err := decode[[]jsontext.Value](list)
	if err != nil {
		return err
	}
	if len(choices) > maxChoices {
		return fault.New(fault.TooLarge, "a filter on %s takes at most %d values", f.Name, maxChoices)
	}
	values := make([]any, len(choices))
	for i, choice := range choices {
		if values[i], err = f.parse(choice); err != nil {
			return err
		}
	}
	p.where(f.column+" IN ("+database.Parameters(len(values))+")", values...)
	p.empty = p.empty || len(values) == 0
	return nil
}

func (p *plan) useWords() error {
	if words := p.read.Words; words != "" {
		if !p.collection.hasTerms {
			return p.unserved("none of its fields is searchable")
		}
		terms := queryTerms(words)
		if len(terms) > maxQueryTerms {
			return fault.New(fault.TooLarge, "a search takes at most %d words", maxQueryTerms)
		}
		p.scan.AllTerms = append(p.scan.AllTerms, terms...)
		p.empty = p.empty || len(terms) == 0
	}
	if len(p.scan.AllTerms) > 0 && (p.read.Changes || len(p.order) > 0) {
		return p.unserved("words and elements are found only in order of creation")
	}
	return nil
}
