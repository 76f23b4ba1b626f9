import { once } from 'node:events';
import { connect } from 'node:tls';

/** In a recorded review, the part of the object's name that is different in every request. */
export const SERIAL = '00000000';

const CONNECTIONS = 8;

let objects = 0;

function offsetsOf(request) {
  const offsets = [];
  for (let at = 0; (at = request.indexOf(`-${SERIAL}"`, at) + 1) > 0;) offsets.push(at);
  return offsets;
}

/**
 * Kept-alive connections to a server. `post` sends `count` copies of a review, each about an object that is new.
 * It writes HTTP by hand, since on a small machine a full client would take the server's CPU.
 */
export function openLoad(server) {
  const open = () =>
    connect({ host: '127.0.0.1', port: server.port, ca: server.ca() }).setNoDelay().setEncoding('latin1');
  const sockets = Array.from({ length: CONNECTIONS }, open);

  async function post({ body, expect = '"allowed":true}' }, count) {
    const head = `POST /mutate?timeout=2s HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`;
    let left = count;
    async function keepBusy(socket) {
      const request = Buffer.concat([Buffer.from(head), body]);
      const offsets = offsetsOf(request);
      while (left-- > 0) {
        const serial = String(++objects).padStart(SERIAL.length, '0');
        for (const offset of offsets) request.write(serial, offset);
        socket.write(request);
        let response = '';
        while (!response.endsWith('}}')) response += (await once(socket, 'data'))[0];
        if (!response.includes(expect)) throw new Error(`unexpected answer: ${response.slice(0, 500)}`);
      }
    }
    await Promise.all(sockets.map(keepBusy));
  }

  return { post, close: () => sockets.forEach((socket) => socket.destroy()) };
}

export async function load(server, review, count) {
  const { post, close } = openLoad(server);
  await post(review, count).finally(close);
}
