package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/mortise/mortise/core/database"
	"github.com/mortise/mortise/core/fault"
	"github.com/mortise/mortise/core/paging"
	"github.com/mortise/mortise/core/records"
	"github.com/mortise/mortise/core/telemetry"
	"github.com/mortise/mortise/sdk/wire"
)

// answer answers one round trip, from one snapshot.
func (x *exchange) answer(ctx context.Context, trip *wire.Reads) *wire.Answers {
	ctx, span := telemetry.Start(ctx, "reads")
	span.Count("mortise.reads", len(trip.Reads))
	defer func() { span.End(x.broken) }()

	answers := make([]*wire.Answer, min(len(trip.Reads), wire.MaxReads))
	if len(trip.Reads) > wire.MaxReads {
		x.broken = x.misconduct(fmt.Errorf("it asked for more than %d reads at once", wire.MaxReads))
	}
	readAll := func() {
		budget := wire.MaxMessageBytes - 1<<20
		for i := range answers {
			if x.broken == nil {
				answers[i] = x.answerOne(ctx, trip.Reads[i], &budget)
			}
		}
	}
	if needsSnapshot(trip.Reads) {
		if err := x.Draft.Snapshot(ctx, readAll); err != nil {
			x.broken = err
		}
	} else {
		readAll()
	}
	for i := range answers {
		if answers[i] == nil {
			answers[i] = &wire.Answer{Error: &wire.Error{Code: string(fault.Internal), Message: "the read failed"}}
		}
	}
	return &wire.Answers{Answers: answers}
}

// needsSnapshot reports whether the reads take more than one query of records.
func needsSnapshot(reads []*wire.Read) bool {
	return len(reads) > 1 || slices.ContainsFunc(reads, func(read *wire.Read) bool {
		return len(read.GetGet().GetExpand()) > 0 || len(read.GetRange().GetExpand()) > 0
	})
}

// answerOne returns nil if the exchange is broken.
func (x *exchange) answerOne(ctx context.Context, read *wire.Read, budget *int) *wire.Answer {
	answer, err := x.read(ctx, read)
	if err == nil {
		if *budget -= proto.Size(answer); *budget >= 0 {
			return answer
		}
		err = fault.New(fault.TooLarge, "the call reads more than 15 MiB at once")
	}
	switch {
	case isFault(err):
		failure := fault.From(err)
		return &wire.Answer{Error: &wire.Error{Code: string(failure.Code), Message: failure.Message}}
	case ctx.Err() != nil || database.Down(err):
		x.broken = err
	default:
		x.broken = x.misconduct(err)
	}
	return nil
}

func (x *exchange) read(ctx context.Context, read *wire.Read) (*wire.Answer, error) {
	switch read := read.Read.(type) {
	case *wire.Read_Get:
		return x.get(ctx, read.Get)
	case *wire.Read_Range:
		return x.scan(ctx, read.Range)
	case *wire.Read_Scopes:
		return x.findScopes(ctx, read.Scopes)
	case *wire.Read_Grants:
		return x.findGrants(ctx, read.Grants)
	case *wire.Read_Principals:
		return x.findPrincipals(ctx, read.Principals)
	case *wire.Read_Entries:
		return x.findEntries(ctx, read.Entries)
	case *wire.Read_Runs:
		return x.findRuns(ctx, read.Runs)
	case *wire.Read_Metrics:
		return x.getMetrics(ctx)
	case *wire.Read_Tokens:
		return x.findTokens(ctx, read.Tokens)
	case *wire.Read_Targets:
		return x.findTargets(ctx, read.Targets)
	}
	return nil, errors.New("it asked for a read that this version of Mortise does not know")
}

func (x *exchange) readable(name string) (*records.Collection, error) {
	if c := x.plugin.Readable[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("its manifest does not let it read the collection %.80q", name)
}

func (x *exchange) get(ctx context.Context, get *wire.Get) (*wire.Answer, error) {
	c, err := x.readable(get.Collection)
	if err != nil {
		return nil, err
	}
	var record *records.Record
	if get.Key != nil {
		record, err = x.Records.GetByKey(ctx, c, get.Key)
	} else {
		record, err = x.Records.Get(ctx, c, get.Id)
	}
	answer := &wire.Answer{}
	if record == nil {
		return answer, err
	}
	return answer, x.addRecords(ctx, answer, []*records.Record{record}, get.Expand)
}

func (x *exchange) scan(ctx context.Context, read *wire.Range) (*wire.Answer, error) {
	c, err := x.readable(read.Collection)
	if err != nil {
		return nil, err
	}
	if read.CountUpTo > 0 {
		count, err := x.Records.Count(ctx, c, read)
		return &wire.Answer{Count: uint32(count)}, err
	}
	page, err := x.Records.Range(ctx, c, read)
	if err != nil {
		return nil, err
	}
	answer := paged(page)
	return answer, x.addRecords(ctx, answer, page.Items, read.Expand)
}

func paged[T any](page paging.Page[T]) *wire.Answer {
	return &wire.Answer{NextCursor: page.NextCursor, HasMore: page.HasMore}
}

func pageRequest(p *wire.Paging) paging.Request {
	return paging.Request{Cursor: p.GetCursor(), Limit: int(p.GetLimit())}
}

// addRecords adds records to an answer, with those that the expanded fields
// refer to, and the scopes and authors of all.
func (x *exchange) addRecords(
	ctx context.Context,
	answer *wire.Answer,
	found []*records.Record,
	expand []string,
) error {
	related, err := x.expand(ctx, found, expand)
	if err != nil {
		return err
	}
	scopes, authors := map[string]bool{}, map[string]bool{}
	for i, record := range slices.Concat(found, related) {
		if i < len(found) {
			answer.Records = append(answer.Records, x.showRecord(record))
		} else {
			answer.Related = append(answer.Related, x.showRecord(record))
		}
		if !scopes[record.ScopeID] {
			h, err := x.Rights.In(ctx, record.ScopeID)
			if err != nil {
				return err
			}
			if !h.Visible() {
				return fault.New(fault.Unavailable, "your access changed during the call; try again")
			}
			scopes[record.ScopeID], answer.Scopes = true, append(answer.Scopes, showScope(h))
		}
		if !authors[record.AuthorID] {
			author, err := x.showPrincipalByID(ctx, record.AuthorID)
			if err != nil {
				return err
			}
			authors[record.AuthorID], answer.Principals = true, append(answer.Principals, author)
		}
	}
	return nil
}

// expand returns the readable records that the given fields refer to.
func (x *exchange) expand(
	ctx context.Context,
	found []*records.Record,
	fields []string,
) (related []*records.Record, err error) {
	const maxRelated = 2000
	if len(found) == 0 {
		return nil, nil
	}
	from, asked := found[0].Collection, map[string]bool{}
	for _, field := range fields {
		// The field's own plugin gives the name, and this one must be able to read it.
		target := x.Catalog.Plugin(from.Plugin).Readable[from.Referred(field)]
		if target == nil || x.plugin.Readable[target.Table] == nil {
			return nil, fmt.Errorf("field %.40q of %s refers to no collection that it can read", field, from.Table)
		}
		for _, id := range references(found, field) {
			if asked[id] {
				continue
			}
			if asked[id] = true; len(asked) > maxRelated {
				return nil, fault.New(fault.TooLarge, "the page refers to over %d records; lower the limit", maxRelated)
			}
			other, err := x.Records.Get(ctx, target, id)
			if err != nil {
				return nil, err
			}
			if other != nil {
				related = append(related, other)
			}
		}
	}
	return related, nil
}

func references(found []*records.Record, field string) (ids []string) {
	for _, record := range found {
		ids = append(ids, record.References(field)...)
	}
	return ids
}
