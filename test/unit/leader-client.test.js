import t from 'tap';
import { LeaderClient } from '../../dist/server/forwarding/leader-client.js';

const UNSENDABLE = {
  'an address that is none': ['no address', '/mutate', /no valid address/],
  'a path that Node refuses to send': ['127.0.0.1:1', '/a b', /unescaped characters/],
};

for (const [title, [address, path, message]] of Object.entries(UNSENDABLE)) {
  t.test(`${title} gives no answer, and an error for the log`, async (t) => {
    const errors = [];
    const client = new LeaderClient(address, String, (error) => errors.push(error));
    // Once it is closed, it sends no probe after the failure.
    client.close();
    const answer = await new Promise((resolve) => client.review(path, { chunks: [], length: 0 }, resolve));
    t.equal(answer, undefined);
    t.match(errors, [{ message }]);
  });
}
