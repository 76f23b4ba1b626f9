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
    [await isRestricted('src/engine/review.ts', code), await isRestricted('src/server/answer.ts', code)],
    [true, false],
    code,
  );
}
