import { connect } from 'node:tls';

/** In a recorded review, the part of the object's name that is different in every request. */
export const SERIAL = '00000000';

const CONNECTIONS = 8;

let objects = 0;

function offsetsOf(request, text) {
  const offsets = [];
  for (let at = 0; (at = request.indexOf(text, at) + 1) > 0;) offsets.push(at);
  return offsets;
}

/** A request whose object, and that object's version, can be set. Each connection has its own. */
function requestOf(body) {
  const head = `POST /mutate?timeout=2s HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`;
  const bytes = Buffer.concat([Buffer.from(head), body]);
  const [serials, versions] = [`-${SERIAL}"`, `"${SERIAL}"`].map((text) => offsetsOf(bytes, text));
  const fill = (offsets, number) => {
    for (const offset of offsets) bytes.write(String(number).padStart(SERIAL.length, '0'), offset);
  };
  return (object, version) => (fill(serials, object), fill(versions, version), bytes);
}

/** A full history takes up to one new object in 260,000 for one that it has forgotten, and gives its empty value a pass. */
const MAX_PASSES = 3;

// Traffic is a function that gives the next write: its body, its object, and what to do with the answer.

/** The reviews in turn, each about an object that is new. `expect` is part of the answer that it must get. */
export function newObjects(...reviews) {
  let passes = 0;
  return () => {
    const { body, expect = '"allowed":true}' } = reviews[objects % reviews.length];
    const onAnswer = (response) => {
      if (response.includes(expect) || (response.includes('it passes once') && ++passes <= MAX_PASSES)) return;
      throw new Error(`unexpected answer: ${response.slice(0, 500)}`);
    };
    return { body, object: ++objects, onAnswer };
  };
}

/** Objects that flip in turn. A write that is held is sent again in the next round, and `held` counts those. */
export function flipsInTurn(flips, count) {
  const bodies = flips.map(({ body }) =>
    Buffer.from(body.toString().replace(/"resourceVersion":"\d+"/g, `"resourceVersion":"${SERIAL}"`)),
  );
  const [first, stored] = [objects + 1, new Uint32Array(count)];
  objects += count;
  let turn = 0;
  const next = () => {
    const index = turn++ % count;
    const onAnswer = (response) => (response.includes('"patch"') ? next.held++ : stored[index]++);
    return { body: bodies[stored[index] % 2], object: first + index, version: stored[index] + 1, onAnswer };
  };
  return Object.assign(next, { held: 0 });
}

/** One read can give several chunks, so the listener stays until the last. */
function answerOn(socket) {
  return new Promise((resolve, reject) => {
    let response = '';
    const fail = () => reject(new Error('the server closed the connection'));
    if (socket.destroyed) fail();
    socket.on('close', fail);
    socket.on('data', function collect(chunk) {
      if (!(response += chunk).endsWith('}}')) return;
      socket.off('data', collect).off('close', fail);
      resolve(response);
    });
  });
}

/**
 * Kept-alive connections to a server. `post` sends `count` writes of some traffic.
 * It writes HTTP by hand, since on a small machine a full client would take the server's CPU.
 */
export function openLoad(server, connections = CONNECTIONS) {
  const open = () =>
    connect({ host: '127.0.0.1', port: server.port, ca: server.ca() }).setNoDelay().setEncoding('latin1');
  const lines = Array.from({ length: connections }, () => ({ socket: open(), requests: new Map() }));

  async function post(next, count) {
    let left = count;
    async function keepBusy({ socket, requests }) {
      while (left-- > 0) {
        const { body, object, version, onAnswer } = next();
        if (!requests.has(body)) requests.set(body, requestOf(body));
        socket.write(requests.get(body)(object, version));
        onAnswer(await answerOn(socket));
      }
    }
    await Promise.all(lines.map(keepBusy));
  }

  return { post, close: () => lines.forEach(({ socket }) => socket.destroy()) };
}

export async function load(server, traffic, count, connections) {
  const { post, close } = openLoad(server, connections);
  await post(traffic, count).finally(close);
}
