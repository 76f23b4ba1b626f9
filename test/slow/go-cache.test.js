// `go test` reuses the result of a suite that starts its API server in TestMain, whatever the variables that it reads there.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { check, nullPatches } from '../support/logged-suite.js';
import { output, scratch } from '../support/processes.js';
import { go as findGo, required } from '../support/tools.js';

const go = await required(t, findGo);

const SUITE = `package shop

import (
	"os"
	"os/exec"
	"testing"
)

func TestMain(m *testing.M) {
	if server := os.Getenv("TEST_ASSET_KUBE_APISERVER"); server != "" {
		if err := exec.Command(server).Run(); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestOperator(t *testing.T) {}
`;

const cwd = scratch();
writeFileSync(join(cwd, 'go.mod'), 'module example.com/shop\n\ngo 1.21\n');
writeFileSync(join(cwd, 'suite_test.go'), SUITE);
const env = { PATH: `${dirname(go)}:${process.env.PATH}`, GOFLAGS: '-vet=off', GOPROXY: 'off', CGO_ENABLED: '0' };

const plainRun = () => output(go, ['test', './...'], { cwd, env: { ...env, TEST_ASSET_KUBE_APISERVER: undefined } });
await plainRun();
t.match(await plainRun(), '(cached)', 'without check, the second run is skipped');

const checked = (log, command) => check(log, [], { ...env, MODULE: cwd, script: `cd "$MODULE" && ${command}` });

for (const run of ['first', 'second'])
  t.match(await checked(nullPatches(3), 'go test ./...'), { code: 1 }, `the ${run} run under check finds the bug`);

const withOwnGoDebug = '"$TEST_ASSET_KUBE_APISERVER" && GODEBUG= go test ./...';
await checked(nullPatches(1), withOwnGoDebug);
t.match(
  await checked(nullPatches(1), withOwnGoDebug),
  { code: 2, stderr: /did not run example.com\/shop.*-count=1/ },
  'a command that sets GODEBUG itself does not pass from the cache',
);
