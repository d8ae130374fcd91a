// This program prints what TMVA::Reader gives for each row of its input. Its arguments are
// FILE.xml, then classes, multiclass or regression, and then the variables' names.
#include <TMVA/Reader.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 4) return 2;
  const std::string task = argv[2];
  std::vector<float> values(argc - 3);
  TMVA::Reader reader("Silent");
  for (size_t i = 0; i < values.size(); ++i) reader.AddVariable(argv[3 + i], &values[i]);
  reader.BookMVA("model", argv[1]);
  std::cout.precision(9);
  while (true) {
    for (float& value : values) std::cin >> value;
    if (!std::cin) return 0;
    if (task == "classes") {
      std::cout << reader.EvaluateMVA("model");
    } else {
      for (const float one : task == "regression" ? reader.EvaluateRegression("model")
                                                  : reader.EvaluateMulticlass("model")) {
        std::cout << one << ' ';
      }
    }
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
