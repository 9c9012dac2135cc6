package journal

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const roundTrip = 30 * time.Millisecond

type farLog struct{ appends int }

func (l *farLog) Replace([]byte) error { return nil }

func (l *farLog) Append([]byte) error {
	l.appends++
	time.Sleep(roundTrip)
	return nil
}

func TestWritesThatComeTogetherShareOneTripToAFarLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &farLog{}
		j := must(Load("journal", nil, log))
		write := func(key string) {
			if err := j.Write(Put(key, 1)); err != nil {
				t.Error(err)
			}
		}
		write("first")

		var writers sync.WaitGroup
		for i := range 50 {
			writers.Go(func() { write(fmt.Sprint(i)) })
			time.Sleep(100 * time.Microsecond)
		}
		writers.Wait()
		if log.appends != 2 {
			t.Errorf("fifty writes took %d appends", log.appends-1)
		}

		// A writer that is alone soon stops waiting for others.
		for range 5 {
			write("alone")
		}
		began := time.Now()
		write("alone")
		if took := time.Since(began); took != roundTrip {
			t.Errorf("a lone write took %s", took)
		}
	})
}
