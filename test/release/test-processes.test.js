import t from 'tap';
import { run } from '../support/processes.js';

t.test("a program that a test starts runs as its user's would, without tap's loaders", async (t) => {
  const { stdout } = await run(process.execPath, ['--print', 'JSON.stringify(process.env.NODE_OPTIONS)']);
  t.equal(JSON.parse(stdout), '');
});
