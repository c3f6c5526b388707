import { testEveryCaseWithShim } from './suite.ts'

testEveryCaseWithShim('both')
