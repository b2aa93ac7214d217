package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/twin"
)

// Restored is what dumps have shown.
type Restored struct {
	// File has the sides that were dumps. Their TakenAt is zero.
	catalog.File
	Notes  []string
	doubts []twin.Doubt
}

// standIn names the side of a twin that is not read.
const standIn = "stand_in"

// Restore reads one dump, or one of each side. known has the snapshots that the
// dumps will be compared with, if any.
func Restore(ctx context.Context, pair config.Pair, known catalog.File, dumps ...*Dump) (r Restored, err error) {
	given := map[diff.Side]*Dump{}
	for _, d := range dumps {
		given[d.Side] = d
	}
	pub, sub := given[diff.Publisher], given[diff.Subscriber]
	blueprint, err := draw(pair, known, pub, sub)
	if err != nil {
		return r, err
	}
	t, err := twin.Build(ctx, blueprint, twin.Options{})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	stage, err := t.Deal(ctx, twin.Rows{NoMadeUp: func(catalog.Name) bool { return true }})
	if err != nil {
		return r, err
	}
	file, warnings, err := monitor.Take(ctx, stage.Pair())
	if err != nil {
		return r, fmt.Errorf("read the restored dump: %w", err)
	}
	r.Notes, r.doubts = slices.Concat(t.Notes(), warnings), t.Doubts()
	if pub != nil {
		r.Publisher = disguise(file.Publisher, pub.Name, blueprint.Publisher.Major, cmp.Or(known.Publisher, known.Subscriber))
	}
	if sub != nil {
		r.Subscriber = disguise(file.Subscriber, sub.Name, blueprint.Subscriber.Major, cmp.Or(known.Subscriber, known.Publisher))
	}
	return r, nil
}

// draw makes up the side that is not given, since a twin has two.
func draw(pair config.Pair, known catalog.File, pub, sub *Dump) (twin.Blueprint, error) {
	other := twin.Dump{Name: standIn, Text: "CREATE SCHEMA " + standIn + ";"}
	switch {
	case sub == nil:
		b, err := twin.FromDumps(pub.Dump, other, "", pub.publications)
		b.Subscriber.Major = b.Publisher.Major
		b.Doubts = slices.DeleteFunc(b.Doubts, func(d twin.Doubt) bool { return d.Object == diff.Object{Name: b.Links[0].Name} })
		b.Doubts = append(b.Doubts, twin.Doubt{
			Object: diff.Object{Name: string(diff.Publisher)}, Remedy: "Use a file of snapshot --out, or the server itself.",
			Reason: "A dump does not show the publisher's slots, wal_level, collation or time zone. They are taken to be sound, and like the subscriber's.",
		})
		return b, err
	case pub == nil:
		publications := sub.publications
		if known.Publisher != nil {
			publications = nil
			for _, p := range known.Publisher.Publications {
				publications = append(publications, p.Name)
			}
		}
		if known.Publisher == nil && len(publications) == 0 {
			publications = []string{standIn}
		} else if len(publications) == 0 {
			return twin.Blueprint{}, fmt.Errorf("%s has no publication, so %s cannot be its subscriber", known.Publisher.Server, sub.Name)
		}
		for _, name := range publications {
			other.Text += "CREATE PUBLICATION " + ident.Quote(name) + ";"
		}
		b, err := twin.FromDumps(other, sub.Dump, pair.Subscription, pair.Publications)
		if b.Publisher.Major = b.Subscriber.Major; known.Publisher == nil {
			b.Notes = nil // They are about a link that will not be judged.
		}
		return b, err
	}
	return twin.FromDumps(pub.Dump, sub.Dump, pair.Subscription, pair.Publications)
}

// disguise takes out what tells of the twin. The settings that a dump lacks become
// those of a real server, so that they make no difference.
func disguise(snap *catalog.Snapshot, name string, major int, like *catalog.Snapshot) *catalog.Snapshot {
	server := &snap.Server
	server.Address, server.Database, server.SystemID, server.Prepares = name, "", "", false
	if major != 0 {
		server.Version = major*10000 + server.Version%10000
	}
	if like != nil {
		server.Collation, server.TimeZone, server.Monetary = like.Server.Collation, like.Server.TimeZone, like.Server.Monetary
		server.Prepares = like.Server.Prepares
	}
	snap.TakenAt, snap.LSN, snap.Slots = time.Time{}, 0, nil
	return snap
}

// Lacks says which objects could not be restored, for a dump that is not judged.
func (r Restored) Lacks() (reasons []string) {
	for _, doubt := range r.doubts {
		if doubt.Object.Schema != "" {
			reasons = append(reasons, doubt.Reason)
		}
	}
	return reasons
}

// Judge compares two snapshots, of which one or both may be r's, and adds an open
// finding for whatever those cannot show.
func (r Restored) Judge(ctx context.Context, pair config.Pair, file catalog.File, earlier catalog.File) monitor.Outcome {
	if file.Publisher != nil && file.Subscriber != nil {
		file = r.join(pair, file)
	}
	out := monitor.Judge(ctx, pair, nil, file, earlier)
	for i := range out.Links {
		link := &out.Links[i]
		for _, doubt := range r.doubts {
			// What is said of another link is left to that.
			if doubt.Object == (diff.Object{Name: link.Title()}) || r.Subscriber == nil || doubt.Object.Schema != "" || r.Subscriber.Subscription(doubt.Object.Name) == nil {
				link.Findings = append(link.Findings, link.Adopt(diff.Unseen("", doubt.Object, doubt.Reason, doubt.Remedy)))
			}
		}
	}
	return out
}

// join gives each subscription a sound slot and, if it is a dump's, all the tables
// that it is sent.
func (r Restored) join(pair config.Pair, file catalog.File) catalog.File {
	pub := *file.Publisher
	for _, s := range file.Subscriber.Subscriptions {
		if r.Subscriber == nil && s.Name != pair.Subscription && !slices.ContainsFunc(s.Publications, func(name string) bool { return pub.Publication(name) != nil }) {
			continue
		}
		if s.Slot != "" {
			pub.Slots = append(slices.Clip(pub.Slots), catalog.Slot{Name: s.Slot, Active: true})
		}
		if r.Subscriber == nil {
			continue
		}
		sent := diff.Link{Pair: diff.Pair{Publisher: &pub, Publications: s.Publications}}.Sent()
		s.Tables, s.Receiving = nil, true
		for _, name := range slices.SortedFunc(maps.Keys(sent), catalog.Name.Compare) {
			if table := file.Subscriber.Table(name); table != nil && table.IsTable() {
				s.Tables = append(s.Tables, catalog.SubscribedTable{Name: name, State: catalog.SyncReady})
			}
		}
	}
	return catalog.File{Publisher: &pub, Subscriber: file.Subscriber}
}
