// Checks a checkpoint and two proofs with Go's own sumdb packages, which share no code with Assay.
package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type claims struct {
	Key, Earlier, Checkpoint, Digest string
	Index                            int64
	Inclusion                        tlog.RecordProof
	Consistency                      tlog.TreeProof
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(signed string, key note.Verifier) (tree tlog.Tree) {
	opened, err := note.Open([]byte(signed), note.VerifierList(key))
	must(err)
	lines := strings.Split(opened.Text, "\n")
	_, err = fmt.Sscan(lines[1], &tree.N)
	must(err)
	tree.Hash, err = tlog.ParseHash(lines[2])
	must(err)
	return tree
}

func main() {
	var given claims
	must(json.Unmarshal([]byte(os.Args[1]), &given))
	key, err := note.NewVerifier(given.Key)
	must(err)
	digest, err := hex.DecodeString(given.Digest)
	must(err)
	earlier, tree := open(given.Earlier, key), open(given.Checkpoint, key)
	must(tlog.CheckRecord(given.Inclusion, tree.N, tree.Hash, given.Index, tlog.RecordHash(digest)))
	must(tlog.CheckTree(given.Consistency, tree.N, tree.Hash, earlier.N, earlier.Hash))
	fmt.Println(earlier.N, tree.N)
}
