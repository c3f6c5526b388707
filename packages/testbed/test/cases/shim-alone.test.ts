import { testEveryCaseWithShim } from './suite.ts'

testEveryCaseWithShim('shim alone')
