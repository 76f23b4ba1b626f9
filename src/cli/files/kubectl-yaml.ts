// Scalars as kubectl reads them. Its YAML is 1.1 without sexagesimals, and a timestamp stays a string.
import type { DocumentOptions, ParseOptions, ScalarTag, SchemaOptions } from 'yaml';

const plain = (name: string, test: RegExp, resolve: ScalarTag['resolve']): ScalarTag => ({
  tag: `tag:yaml.org,2002:${name}`,
  default: true,
  test,
  resolve,
});

function integerOf(text: string): number | bigint {
  const digits = text.replace(/[-+_]/g, '').replace(/^0(?=\d)/, '0o');
  const value = text.startsWith('-') ? -BigInt(digits) : BigInt(digits);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

const SCALARS = [
  plain('null', /^(?:~|null|Null|NULL)?$/, () => null),
  plain('bool', /^(?:[yY]|yes|Yes|YES|on|On|ON|true|True|TRUE)$/, () => true),
  plain('bool', /^(?:[nN]|no|No|NO|off|Off|OFF|false|False|FALSE)$/, () => false),
  plain('int', /^[-+]?(?:0[xX]_*[\da-fA-F][\da-fA-F_]*|0[bB]_*[01][01_]*|0[oO]_*[0-7][0-7_]*)$/, integerOf),
  plain('int', /^[-+]?(?:0[0-7_]*|[1-9][\d_]*)$/, integerOf),
  plain('float', /^[-+]?(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, (text) => {
    const value = Number(text.replaceAll('_', ''));
    // A commit hash such as 12e4567 is out of range, and stays text.
    return Number.isFinite(value) ? value : text;
  }),
];

export const KUBECTL_YAML: ParseOptions & DocumentOptions & SchemaOptions = {
  schema: 'failsafe',
  customTags: SCALARS,
  merge: true,
  uniqueKeys: false,
  logLevel: 'error',
  // A pretty error quotes the file, which could be a Secret.
  prettyErrors: false,
};
