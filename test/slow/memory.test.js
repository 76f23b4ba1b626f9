// A replica's peak memory under the longest reviews, on the image's Node. Each version of V8 manages its heap differently.
import { join } from 'node:path';
import t from 'tap';
import { flipsOf, SHAPES } from '../support/awkward.js';
import { fileWith, inRepo, startServe } from '../support/deadband.js';
import { imageNodePrefix } from '../support/image.js';
import { WIDGET_CRD } from '../support/objects.js';
import { memoryOf } from '../support/processes.js';
import { required } from '../support/tools.js';

await required(t, imageNodePrefix);

/** The least that the chart accepts with the default history. */
const LIMIT_MIB = 320;

/** It leaves room under the body limit for a shape to overshoot. */
const BYTES = 14_000_000;

const skip = process.platform !== 'linux' && 'memory is read from /proc';

t.test('the longest review of every shape, one after another, fits in the limit', { skip }, async (t) => {
  const args = ['--policy', inRepo('examples/policies/production.yaml'), '--crd', fileWith(WIDGET_CRD)];
  const server = await startServe(args, { program: join(imageNodePrefix(), 'bin/node') });
  t.teardown(() => server.stop());
  for (const [name, shape] of Object.entries(SHAPES)) {
    for (const body of flipsOf((side) => shape(BYTES, side))) {
      t.ok((await server.post(body.toString())).body.response.allowed, name);
    }
  }
  const { peak } = memoryOf(server);
  t.ok(peak < LIMIT_MIB, `the peak is ${peak} MiB`);
});
