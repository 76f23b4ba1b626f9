// An earlier release's code, from the git history.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { inRepo } from './deadband.js';
import { output, scratch } from './processes.js';

/** It runs on today's dependencies, which still include all of its own. */
export async function buildReleased(commit) {
  const cwd = scratch();
  await output('git', ['archive', `--output=${cwd}/source.tar`, commit], { cwd: inRepo('') });
  await output('tar', ['-xf', 'source.tar'], { cwd });
  symlinkSync(inRepo('node_modules'), join(cwd, 'node_modules'));
  await output(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { cwd });
  return cwd;
}
