// Package timing finds a time limit that a slow counterpart can meet, without spending much on a dead one.
package timing

import (
	"context"
	"sync"
	"time"
)

const (
	// stretch takes the usual limits past etcd's own.
	stretch = 8
	// rarest is how many calls apart the long tries are in the end.
	rarest = 32
)

// Limit is for one counterpart. The zero value is ready.
type Limit struct {
	mutex sync.Mutex
	// needed is twice what recent calls took.
	needed time.Duration
	misses int
}

// Longest is the most that a call gets.
func Longest(usual time.Duration) time.Duration { return stretch * usual }

// Next is the time that the next call gets. The 4th, 8th, 16th and each 32nd miss in a row get a long one.
func (l *Limit) Next(usual time.Duration) time.Duration {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if call := l.misses + 1; call >= 4 && call&(call-1) == 0 || call%rarest == 0 {
		return Longest(usual)
	}
	return min(max(usual, l.needed), Longest(usual))
}

// Note records how a call went. One that failed before its time was up says nothing about slowness.
func (l *Limit) Note(given, took time.Duration, failed bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !failed {
		l.misses, l.needed = 0, max(2*took, l.needed-l.needed/16)
	} else if took >= given {
		l.misses++
	}
}

// Call runs call under the next limit.
func (l *Limit) Call(ctx context.Context, usual time.Duration, call func(context.Context) error) error {
	given, began := l.Next(usual), time.Now()
	ctx, cancel := context.WithTimeout(ctx, given)
	defer cancel()
	err := call(ctx)
	l.Note(given, time.Since(began), err != nil)
	return err
}
