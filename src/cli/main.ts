#!/usr/bin/env node
import { createRequire } from 'node:module';
import { CommanderError } from 'commander';
import { messageOf, printable } from '../report/text.js';
import { EXIT } from './exit.js';
import { program } from './usage.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', () => undefined);

try {
  await program(version).parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) process.stderr.write(`deadband: ${printable(messageOf(error))}\n`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.fine : EXIT.cannotRun;
}

// A request to a server that never answers must not keep a finished command alive.
process.stdout.write('', () => process.exit());
