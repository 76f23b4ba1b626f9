// Which values may hold a password. No schema says so, so this goes by where a value is and by what it looks like.
import type { Path } from '../diff/path.js';
import { parseDateTime } from '../diff/time.js';

const CREDENTIAL = 'passw|passphrase|secret|token|credential|api[-_]?key|authorization';

const CREDENTIAL_NAME = new RegExp(CREDENTIAL, 'i');

/** Words in the names of fields that hold a credential, or a program's own settings. */
const PRIVATE_WORD = new RegExp(
  '^(?:pass|pwd|pw|pin|auth|creds|dsn|connection|cookie|salt|seed|license|' +
    'envs?|environment|arg(?:ument)?s?|commands?|cmd|script|flags|options|opts|param(?:eter)?s|headers|data|values?)$',
);

const wordsOf = (name: string): string[] =>
  name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .split(/[^a-z]+/);

function isPrivateName(name: string): boolean {
  const words = wordsOf(name);
  // `key` alone is a label's name, as in a toleration. `accessKey` and `tls.key` are not.
  const isKey = words.length > 1 && /^keys?$/.test(words.at(-1) ?? '');
  return isKey || CREDENTIAL_NAME.test(name) || words.some((word) => PRIVATE_WORD.test(word));
}

const PRIVATE_TEXTS = [
  // A document, such as a file or a last-applied copy: lines, JSON, or base64.
  /\n|^\s*[{[]|[\w+/]{80}/,
  // A URL or a data source with a login, or with a query.
  /:[^\s:@/]+@(?!sha\d)|:\/\/[^\s/]+@|\?\w+=/,
  new RegExp(`(?:${CREDENTIAL}|pwd)\\w{0,20}["']?\\s?[=:]|bearer\\s|\\beyJ[\\w-]{8}`, 'i'),
];

/** The name of a list's item says which item is meant, and is needed to read the rest. */
const isItemName = (path: Path): boolean => path.at(-1) === 'name' && typeof path.at(-2) === 'object';

export function mayBePassword(value: string | number | bigint, path: Path): boolean {
  const text = String(value);
  if (text === '' || parseDateTime(text) !== undefined) return false;
  if (PRIVATE_TEXTS.some((pattern) => pattern.test(text))) return true;
  return !isItemName(path) && path.some((step) => typeof step === 'string' && isPrivateName(step));
}
