import { ESLint } from 'eslint';
import t from 'tap';
import { inRepo } from '../support/deadband.js';

const eslint = new ESLint({ cwd: inRepo('') });

async function isRestricted(file, code) {
  const [{ messages }] = await eslint.lintText(code, { filePath: inRepo(file) });
  return messages.some(({ ruleId }) => ruleId?.startsWith('no-restricted-'));
}

t.ok(await isRestricted('src/diff/diff.ts', "import '../rules/rule.js';"), 'an import from a later folder');
t.notOk(await isRestricted('src/diff/diff.ts', "import '../schema/json.js';"), 'but not from an earlier one');
for (const code of ["import 'node:fs';", 'Date.now();', 'Math.random();', 'setTimeout(() => 0);']) {
  t.same(
    [await isRestricted('src/engine/judge.ts', code), await isRestricted('src/server/answer.ts', code)],
    [true, false],
    code,
  );
}

for (const [file, later] of [
  ['history/memory.ts', 'rules/rule.js'],
  ['incidents/ledger.ts', 'report/text.js'],
  ['cluster/link.ts', 'sources/watch.js'],
]) {
  t.ok(await isRestricted(`src/${file}`, `import '../${later}';`), `${file} cannot import ${later}`);
}
t.ok(await isRestricted('src/incidents/ledger.ts', 'Date.now();'), 'loops has no clock');
