import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** A folder imports only from those before it. */
const LAYERS = [
  'schema',
  'diff',
  'policy',
  'patch',
  'storage',
  'history',
  'rules',
  'validation',
  'engine',
  'incidents',
  'remedies',
  'clients',
  'report',
  'cluster',
  'sources',
  'server',
  'cli',
];
const PURE_LAYERS = LAYERS.slice(0, LAYERS.indexOf('report'));

const PURE_PACKAGES = ['ajv', '@sinclair/typebox', 'fast-json-patch', 'lossless-json', 'lru-cache'];
const PURE_BUILT_INS = { 'node:crypto': ['hash'], 'node:zlib': ['crc32'] };
const IMPURE = 'The core has no I/O, clock or randomness. Take the value as an argument.';

function importRules(layer) {
  const later = LAYERS.slice(LAYERS.indexOf(layer) + 1);
  const oneWay = {
    regex: `^(\\.\\./)+(${later.join('|')})/`,
    message: `${layer}/ may import only from the folders before it.`,
  };
  const pure = {
    paths: Object.entries(PURE_BUILT_INS).map(([name, allowImportNames]) => ({
      name,
      allowImportNames,
      message: IMPURE,
    })),
    patterns: [
      oneWay,
      { regex: `^(?!\\.|(${[...PURE_PACKAGES, ...Object.keys(PURE_BUILT_INS)].join('|')})$)`, message: IMPURE },
    ],
  };
  return {
    files: [`src/${layer}/**`],
    rules: { 'no-restricted-imports': ['error', PURE_LAYERS.includes(layer) ? pure : { patterns: [oneWay] }] },
  };
}

const IMPURE_GLOBALS = ['process', 'console', 'fetch', 'performance', 'crypto', 'globalThis'];
const TIMERS = ['setTimeout', 'setInterval', 'setImmediate'];
const IMPURE_SYNTAX = [
  'MemberExpression[object.name="Date"][property.name="now"]',
  'MemberExpression[object.name="Math"][property.name="random"]',
  'NewExpression[callee.name="Date"][arguments.length=0]',
  'ImportExpression',
];

const PACKED_DECLARATION = {
  selector: 'VariableDeclarator[id.type="ArrayPattern"][init.type="ArrayExpression"]',
  message: 'Declare one thing in a statement.',
};

export default defineConfig(
  { ignores: ['dist', '.tap'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      complexity: ['error', 15],
      'max-depth': ['error', 3],
      'max-params': ['error', 4],
      'max-lines': ['error', 300],
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      'no-restricted-syntax': ['error', PACKED_DECLARATION],
      'max-lines-per-function': ['error', 70],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  LAYERS.map(importRules),
  {
    files: PURE_LAYERS.map((layer) => `src/${layer}/**`),
    rules: {
      'no-restricted-globals': ['error', ...[...IMPURE_GLOBALS, ...TIMERS].map((name) => ({ name, message: IMPURE }))],
      'no-restricted-syntax': [
        'error',
        PACKED_DECLARATION,
        ...IMPURE_SYNTAX.map((selector) => ({ selector, message: IMPURE })),
      ],
    },
  },
);
